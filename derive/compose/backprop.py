"""The document of `derive backprop`: every gradient, from one forward and one backward pass."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from derive.calculus.chain import Gradient
from derive.calculus.paths import between, reach
from derive.calculus.signals import Signals
from derive.calculus.simplify import Rewrite
from derive.calculus.terms import total, weight
from derive.compose.any_layer import any_layer
from derive.compose.derivation import update
from derive.compose.matrix_form import Passes, matrix_blocks
from derive.compose.narration import Narration
from derive.compose.overview import equation, overview
from derive.compose.reasons import reason_for_rewrite
from derive.compose.steps import marked_derivatives, reading_aids, titled
from derive.compose.subject import Subject
from derive.document.blocks import Block, Document, Equations, Heading, Paragraph, Result, Step
from derive.document.claims import Claim, Listing, Message, Text, equal, say
from derive.expr.index import Index
from derive.expr.tree import RATE, ZERO, Expr, Reduce, Ref, Total, add
from derive.expr.walk import map_children, references, substitute
from derive.model.network import Network
from derive.model.order import graph
from derive.model.reshape import with_net_inputs

LONGEST_COLLAPSED = 32  # symbols; a longer gradient keeps its error signals
WRITTEN_OUT = 4  # terms of a sum, and entries of an error signal


@dataclass(frozen=True)
class BackwardPass:
    signals: Signals
    signal_steps: tuple[Step, ...]
    gradient_steps: tuple[Step, ...]
    recursion: tuple[Claim, ...]  # the formula of each error signal
    gradients: Mapping[str, Claim]  # through the error signals
    final: Mapping[str, Claim]  # without them, where that is how a lecturer would end
    spelt: Mapping[str, tuple[Claim, ...]]  # entry by entry, where the equations are


def backprop(subject: Subject, language: str) -> Document:
    subject = replace(subject, written=with_net_inputs(subject.written))
    backward = backward_pass(subject)
    matrix, forms = matrix_section(subject, backward)
    blocks = [*overview(subject), *signal_blocks(subject, backward), *gradient_blocks(subject, backward), *matrix]
    data = {
        "gradients": {name: {"index": claim, "matrix": forms[name]} for name, claim in backward.final.items()},
        "signals": list(backward.recursion),
    }
    parts = (subject.part(blocks, data, network=backward.signals.network), any_layer(subject, backward.signals.network))
    return Document(titled(subject.network, say("backprop.title")), tuple(filter(None, parts)), language)


def backward_pass(subject: Subject) -> BackwardPass:
    network, names = subject.network, _wanted(subject.network)
    readers = (user for name in names for user in graph(network).readers[name])
    signals = subject.signals(between(subject.chain, readers))
    story = Narration(subject, signals)
    recursion = tuple(story.signal(signal) for signal in signals.signals)
    signal_steps = tuple(story.steps)
    gradients, final, spelt = {}, {}, {}
    told: set[object] = set()
    for name in names:
        entry, ranges = network.general(name)
        gradient = signals.chain.gradient(entry, network.scope.within(ranges))
        if len(entries := signals.entries_apart(entry, ranges)) > 1:
            own = (signals.chain.gradient(it, network.scope.within(rest)) for it, rest in entries)
            spelt[name] = tuple(story.gradient(it, _reason(story, it, told)) for it in own if it.links)
            gradients[name] = subject.claim(story.derivative(gradient), total(gradient.terms), scope=gradient.scope)
        elif gradient.links:
            gradients[name] = story.gradient(gradient, _reason(story, gradient, told))
        else:
            gradients[name] = subject.claim(story.derivative(gradient), ZERO, scope=gradient.scope)
            story.step(say("steps.independent", objective=network.objective, target=entry), gradients[name])
        final[name] = _collapsed(story, signals, gradient) or gradients[name]
    return BackwardPass(
        signals, signal_steps, tuple(story.steps[len(signal_steps) :]), recursion, gradients, final, spelt
    )


def _reason(story: Narration, gradient: Gradient, told: set[object]) -> Text:
    """In full for the first gradient of each kind; the others are like it."""
    reason = story.how_it_reaches(gradient, "from_signals")
    kind = (story.subject.kind(gradient.entry.name), *(sentence.key for sentence in reason))
    if kind in told and len(gradient.links) == 1:
        return say("backprop.likewise", entry=gradient.entry, user=gradient.links[0].user)
    told.add(kind)
    if kind[0] in ("weight", "bias"):
        link = gradient.links[0]
        return say(f"backprop.{kind[0]}", entry=gradient.entry, user=link.user), *reason[1:]
    return reason


def _wanted(network: Network) -> list[str]:
    """The parameters, last layer first, then the inputs: what is given, has indices and is no mere part of the loss."""
    readers, place = graph(network).readers, graph(network).place
    in_loss = {
        network.objective.name,
        *(it.name for it in network.quantities.values() if it.role and it.role.kind == "sample-loss"),
    }
    inputs = [
        name
        for name, it in network.quantities.items()
        if it.given and name not in network.parameters and any(user.name not in in_loss for user in readers[name])
        if it.axes or len(network.parameters) < 2
    ]
    parameters = sorted(network.parameters, key=lambda name: -max((place[user] for user in readers[name]), default=0))
    return [*parameters, *inputs]


def _collapsed(story: Narration, signals: Signals, named: Gradient) -> Claim | None:
    """The gradient with its error signals put in, where they unroll, or where that lets a sum drop out."""
    subject, left = story.subject, story.derivative(named)
    if (unrolled := signals.unrolled_gradient(named)) is not None:
        return story.step(say("steps.unroll"), subject.claim(left, unrolled, scope=named.scope)).claims[0]
    if subject.network.stack or len(named.links) < 2:
        return None
    found = reach(subject.chain, named.entry, named.scope)
    if (whole := signals.from_the_meeting_point(named, found.definitions)) is None:
        return None
    formula = total(whole.terms)
    identities = [(at, it) for at, it in _rewrites(whole) if it.identity]
    if not identities or weight(formula) > LONGEST_COLLAPSED:
        return None
    reasons = [reason_for_rewrite(subject, rewrite, at.scope) for at, rewrite in identities[:2]]
    return story.step((say("backprop.collapse"), *reasons), subject.claim(left, formula, scope=named.scope)).claims[0]


def _rewrites(gradient: Gradient) -> Iterator[tuple[Gradient, Rewrite]]:
    for above in gradient.upstream:
        if isinstance(above, Gradient):
            yield from _rewrites(above)
    yield from ((gradient, rewrite) for rewrite in gradient.rewrites)


def signal_blocks(subject: Subject, backward: BackwardPass) -> Iterator[Block]:
    if not backward.signals.signals:
        return
    first = backward.signals.signals[0]
    meaning = subject.claim(first.definition.left, first.meaning, scope=first.gradient.scope)
    key = "layers" if subject.network.stack else "equations"
    yield Heading(say("backprop.signals.heading"))
    opening = say(f"backprop.signals.{key}", meaning=meaning, objective=subject.network.objective)
    yield Paragraph((opening, *marked_derivatives((*backward.signal_steps, *backward.gradient_steps))))
    yield from backward.signal_steps
    if subject.detail == "full" and (lines := written_out(subject.network, backward.recursion)):
        yield Paragraph(say("backprop.signals.written_out"))
        yield Equations(lines)


def written_out(network: Network, recursion: Sequence[Claim]) -> tuple[Claim, ...]:
    """Error signals with their sums term by term, where the network's own sizes are small."""
    sizes = {name: size for name, size in network.sizes.items() if size <= WRITTEN_OUT}
    values = {name: Index.of(size) for name, size in sizes.items()}

    def spelt(expr: Expr) -> Expr:
        if isinstance(expr, Reduce) and expr.operator == "sum" and not (extent := expr.over.span).length.terms:
            places = range(extent.length.constant) if extent.length.constant <= WRITTEN_OUT else None
            if places:
                return add(*(spelt(substitute(expr.body, {expr.over.index: extent.low + place})) for place in places))
        return map_children(expr, spelt)

    lines = []
    for claim in recursion:
        left, right = (substitute(side, values) for side in (claim.left, claim.right))
        if spelt(right) == right or not isinstance(left, Ref):
            continue
        last = (
            [over.substitute(values) for over in claim.ranges if over.index == left.subscripts[-1].bare]
            if left.subscripts
            else []
        )
        named = [over for over in last if not over.span.length.terms and over not in claim.stated]
        kept = tuple(over for over in claim.ranges if over.index not in {it.index for it in named})
        entries = product(*([(it.index, it.span.low + at) for at in range(it.span.length.constant)] for it in named))
        for at in map(dict, islice(entries, WRITTEN_OUT)):
            line = equal(substitute(left, at), spelt(substitute(right, at)), ranges=kept, stated=claim.stated)
            lines.append(replace(line, provided=claim.provided, sizes=tuple(sizes.items())))
    return tuple(lines)


def gradient_blocks(subject: Subject, backward: BackwardPass) -> Iterator[Block]:
    yield Heading(say("backprop.gradients.heading"))
    if backward.signals.signals:
        yield Paragraph(say("backprop.gradients.layers" if subject.network.stack else "backprop.gradients.equations"))
    yield from backward.gradient_steps
    yield Heading(say("steps.result"))
    lines = (
        *backward.recursion,
        *(it for name, claim in backward.final.items() for it in backward.spelt.get(name, [claim])),
    )
    yield Result(lines)
    formulas = [claim.right for claim in lines]
    if remarks := (*shared_factors(backward), *reading_aids(subject, formulas)):
        yield Paragraph(remarks)
    if moved := [
        (backward.spelt.get(name) or [it])[0]
        for name, it in backward.gradients.items()
        if name in subject.network.parameters
    ]:
        yield Paragraph((say("steps.update", rate=RATE), say("backprop.all_at_once", parameter=update(moved[0]).left)))
        yield Equations((update(moved[0]),))


def shared_factors(backward: BackwardPass) -> list[Message]:
    """Which formulas use each error signal: the work that is done once and not again."""
    own = set(backward.signals.names.values())
    users: dict[str, dict[Text, None]] = {}
    for claim in (*backward.gradients.values(), *backward.recursion):
        for entry in references(claim.right):
            if entry.name in own and (isinstance(claim.left, Total) or getattr(claim.left, "name", "") != entry.name):
                users.setdefault(entry.name, {})[claim.left] = None
    shared = [(backward.signals.network.general(name)[0], lefts) for name, lefts in users.items() if len(lefts) > 1]
    sentences = [say("backprop.shared", signal=signal, users=Listing(tuple(lefts))) for signal, lefts in shared[:3]]
    return [*sentences, say("backprop.shared_likewise")] if len(shared) > 3 else sentences


def matrix_section(subject: Subject, backward: BackwardPass) -> tuple[list[Block], dict[str, Claim | None]]:
    network = subject.network
    forward = [replace(equation(subject, it), sides=(it.left, it.body)) for it in network.definitions]
    passes = Passes(
        forward, backward.recursion, [*(backward.gradients if graph(network).recurrent else backward.final).values()]
    )
    blocks, forms = matrix_blocks(subject, backward.signals.network, passes)
    return blocks, dict(zip(backward.gradients, forms, strict=True))

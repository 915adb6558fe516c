"""Questions that ask why: backpropagation is cheaper than nudging, and an activation needs a derivative."""

from derive.compose.exams.derivations import without_headings
from derive.compose.exams.syllabus import Syllabus, Unfit
from derive.compose.exams.what_if import activations
from derive.compose.worked.cost import cost_blocks
from derive.document.blocks import Equations, Paragraph
from derive.document.claims import say
from derive.document.questions import Question
from derive.expr.walk import references


def cost(syllabus: Syllabus) -> list[Question]:
    network = syllabus.network
    if sum(len(list(syllabus.entries(name))) for name in network.parameters[:3]) < 2:
        raise Unfit("it has fewer than two parameters, so nudging is no dearer")
    blocks = [*without_headings(cost_blocks(syllabus.subject)), Paragraph(say("exam.cost.marking"))]
    return [syllabus.essay("cost", None, say("exam.cost.ask", objective=network.objective), syllabus.part(blocks))]


def activation(syllabus: Syllabus) -> list[Question]:
    subject, network = syllabus.subject, syllabus.network
    for target in syllabus.parameters:
        for definition in syllabus.reach(target).definitions:
            calls = activations(network, definition)
            if not calls and subject.kind(definition.name) != "out":
                continue
            inside = {it.name for call in calls or [definition.body] for it in references(call)}
            on_the_way = {target.entry.name, *(it.name for it in syllabus.reach(target).definitions)}
            for entry, ranges in (network.general(name) for name in sorted(inside & on_the_way)):
                for link in subject.chain.links(entry, network.scope.within(ranges)):
                    if link.definition is definition:
                        facts = {"quantity": definition.left, "gradient": syllabus.gradient(target.entry)}
                        blocks = [
                            Paragraph(say("exam.activation.answer", **facts)),
                            Equations((subject.claim(subject.local(link), link.slope.expr(), scope=link.scope),)),
                            Paragraph(say("exam.activation.then", entry=target.entry)),
                        ]
                        prompt = say("exam.activation.ask", **facts)
                        return [syllabus.essay("activation", target, prompt, syllabus.part(blocks))]
    raise Unfit("no activation lies between a parameter and the objective")

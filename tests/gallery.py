"""The documents in output/. Run this file to write them anew."""

from pathlib import Path

import derive

FOLDER = Path(__file__).parent.parent / "output"

GALLERY = {
    "w35": lambda: derive.steps("one-hidden-layer", "w1[3,5]"),
    "softmax": lambda: derive.steps("softmax-classifier"),
    "tied-weights": lambda: derive.steps("tied-autoencoder"),
    "example-1-1-1": lambda: derive.example("lecture-1-1-1", steps=50),
    "deep-dense": lambda: derive.backprop("deep-dense", notation="nielsen"),
    "recurrent": lambda: derive.backprop("recurrent"),
    "lstm-step": lambda: derive.backprop("lstm-step"),
    "batch-norm": lambda: derive.backprop("batch-norm"),
    "attention": lambda: derive.backprop("attention"),
    "convolution-pooling": lambda: derive.backprop("convolution-pooling"),
    "five-factor-lesson": lambda: derive.lesson("five-factor-lesson"),
    "two-pass-lesson": lambda: derive.lesson("two-pass-lesson"),
}


def files(name, pages):
    # The Markdown is in GitHub's flavour, since that is where people browse it.
    return {FOLDER / f"{name}.tex": pages.latex(), FOLDER / f"{name}.md": pages.render("github")}


if __name__ == "__main__":
    for name, make in GALLERY.items():
        for path, text in files(name, make()).items():
            path.write_bytes(text.encode())

"""What users write (files, shapes, layers, shorthand, targets), lowered to a Network."""

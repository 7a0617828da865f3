"""Running a trained network on arrays, behind one protocol."""

"""What users draw over their images: masks, scribbles, label pictures and vectors."""

"""Dividing pixels among marks, by place as well as colour; and the marks that a backdrop implies."""

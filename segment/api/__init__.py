"""The public calls. Each checks its arguments, and hands them to the layers below."""

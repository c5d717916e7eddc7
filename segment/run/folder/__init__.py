"""An output folder: its ledger, its images' files, and the tables that cover them all."""

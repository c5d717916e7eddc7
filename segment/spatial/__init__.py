"""Steps that use where pixels lie: smoothing, regions and cut-outs."""

"""What the gate is told about releases, and the order that keeps its answers true."""

"""The paper's pipeline and its 24-class study: `cablewatch-train ground_fault --study paper`."""

"""What the tests share: inputs, layouts, comparisons and guarded memory."""

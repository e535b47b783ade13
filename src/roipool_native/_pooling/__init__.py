"""RoI pooling, RoIAlign and their relatives."""

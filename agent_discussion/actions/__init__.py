"""What a person or an open agent does, one action at a time. This is plain blocking code, and calls no model."""

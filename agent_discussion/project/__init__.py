"""What seats may see of the user's project."""

"""What a pass of a loop costs, as the loop grows."""

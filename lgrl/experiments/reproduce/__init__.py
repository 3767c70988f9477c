"""The two papers' studies and claims, and a report that compares the reproduced and published results."""

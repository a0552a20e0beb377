"""Counting live answers, off their path. Each gets *marks*, such as "passed", and every figure is made of marks."""

"""The methods that improve the weights step by step."""

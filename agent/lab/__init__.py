"""All training and evaluation. Nothing at run time imports it."""

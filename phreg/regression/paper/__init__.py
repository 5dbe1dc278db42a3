"""The method of Kumar and Dhar, as published."""

"""A study's folder: its links and conditions, its lock, and the deletion of participants' data."""

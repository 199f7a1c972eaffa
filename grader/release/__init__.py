"""Build a problem set's student folder, and take a newer one into a folder that holds work.

Students import `update` without the staff extra, so nothing is imported here.
"""

"""The pages for students and staff. They call the same actions as the API."""

"""The school-wide service. Its parts import each other relatively."""

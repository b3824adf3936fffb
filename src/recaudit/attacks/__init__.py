"""One file an attack. None of them sees who is a member."""

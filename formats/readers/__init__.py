"""From the bytes of users' files to records of captions."""

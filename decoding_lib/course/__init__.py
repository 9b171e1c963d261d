"""The `decoding-course` command, and the folder of lessons that it gives a learner."""

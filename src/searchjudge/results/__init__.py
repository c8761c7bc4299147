"""What an answer is: frozen data, which holds no file, function or caller's object."""

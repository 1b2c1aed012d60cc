"""Small dense and convolutional networks, and the loop that trains them."""

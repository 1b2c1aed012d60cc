def untangle(*a):
    pass

def merged(waiting, nbytes):
    return waiting

"""How the hosts of one store, and the command line, find each other and talk."""

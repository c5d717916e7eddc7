from segment.cli import start

start()

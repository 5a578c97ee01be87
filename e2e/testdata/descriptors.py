"""Makes random calls on files that stay open, in the current directory, and prints each result."""
import errno, os, random, sys, zlib

random.seed(int(sys.argv[1]))
held = []


def name():
    return random.choice("abc")


def fd():
    return random.choice(held)


def start():
    flags = random.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND, os.O_RDWR | os.O_APPEND])
    if flags != os.O_RDONLY:
        flags |= os.O_CREAT | random.choice([0, 0, 0, os.O_TRUNC, os.O_EXCL])
    held.append(os.open(name(), flags, 0o644))
    return oct(flags)


def close():
    os.close(held.pop(random.randrange(len(held))))


def line():
    return random.choice("xyz").encode() * random.choice([1, 10, 5000]) + b"\n"


def digest(data):
    return len(data), zlib.crc32(data)


calls = {
    "open": start,
    "close": close,
    "write": lambda: os.write(fd(), line()),
    "write again": lambda: os.write(fd(), line()),
    "seek": lambda: os.lseek(fd(), random.randrange(9000), os.SEEK_SET),
    "read": lambda: digest(os.pread(fd(), 1 << 20, 0)),
    "size": lambda: os.fstat(fd()).st_size,
    "truncate": lambda: os.ftruncate(fd(), random.randrange(9000)),
    "sync": lambda: os.fsync(fd()),
    "name": lambda: os.remove(name()) if random.random() < 0.3 else os.rename(name(), name()),
}
for step in range(int(sys.argv[2])):
    call = "open" if not held else "close" if len(held) > 6 else random.choice(list(calls))
    try:
        print(step, call, calls[call]())
    except OSError as e:
        print(step, call, errno.errorcode[e.errno])

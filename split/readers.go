package split

import (
	"mrfs/reader"
	"mrfs/store"
)

// A reader takes about a kilobyte, which in a job of many small files is most of
// the memory. What it knows of a small local file, or a small member of an archive,
// is learnt again in one read, so only the latest of those readers are kept.
const (
	smallFile        = 1 << 20
	mostSmallReaders = 2048
)

// A readerCache holds an Opener's readers.
type readerCache struct {
	// variants numbers the options in use, which are too large to repeat in each key.
	variants map[reader.Options]int
	files    map[readerKey]*openFile
	// small are the keys of the readers that may be forgotten, the oldest first.
	small []readerKey
}

// A readerKey has the options too, since splits of one input may differ in them.
type readerKey struct {
	source  *source
	variant int
}

func (c *readerCache) keyOf(src *source, options reader.Options) readerKey {
	if c.variants == nil {
		c.variants, c.files = map[reader.Options]int{}, map[readerKey]*openFile{}
	}
	// A file reads the same whether its header is repeated or dropped, so both share one index.
	if options.Header == "repeat" {
		options.Header = "drop"
	}
	variant, known := c.variants[options]
	if !known {
		variant = len(c.variants)
		c.variants[options] = variant
	}
	return readerKey{src, variant}
}

func (c *readerCache) mayForget(key readerKey) {
	c.small = append(c.small, key)
	if len(c.small) > mostSmallReaders {
		delete(c.files, c.small[0])
		c.small = c.small[1:]
	}
}

// file returns a part's source and reader, neither of them opened. The source is
// kept for good, since it holds every read of the file to one snapshot.
func (o *Opener) file(s Split, p Part) *openFile {
	o.mu.Lock()
	defer o.mu.Unlock()
	src := o.sources[keyOf(s.Input, p.File)]
	if src == nil {
		src = newSource(o.store, p.File)
		o.sources[keyOf(s.Input, p.File)] = src
	}
	key := o.readers.keyOf(src, *s.Reader)
	f := o.readers.files[key]
	if f == nil {
		f = &openFile{src, src.reader(*s.Reader, o.warnOnce)}
		o.readers.files[key] = f
		if p.File.Size <= smallFile && s.Reader.Decode == "" && (p.File.Member != nil || store.TraitsOf(o.store, p.File.Path).OSPaths) {
			o.readers.mayForget(key)
		}
	}
	return f
}

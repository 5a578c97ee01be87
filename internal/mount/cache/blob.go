package cache

// A Blob is bytes that the cache holds until it needs their room.
type Blob struct{ stream Stream }

// NewBlob names size bytes, which are not yet in the cache.
func (c *Cache) NewBlob(size int) *Blob { return &Blob{Stream{cache: c, size: int64(size)}} }

// Put offers the cache the blob's bytes, which must be the same each time.
func (b *Blob) Put(data []byte) {
	for at := 0; at < len(data); at += chunkSize {
		b.stream.cache.write(b.key(at), data[at:min(at+chunkSize, len(data))])
	}
}

// Get is nil unless the cache holds all of the blob.
func (b *Blob) Get() []byte {
	data := make([]byte, b.stream.size)
	for at := 0; at < len(data); at += chunkSize {
		if !b.stream.cache.read(b.key(at), data[at:min(at+chunkSize, len(data))], 0) {
			return nil
		}
	}
	return data
}

func (b *Blob) key(at int) chunkKey { return chunkKey{&b.stream, int64(at / chunkSize)} }

package codec

import (
	"bufio"
	"io"

	"github.com/dsnet/compress/bzip2"
)

type bzip2Encoder struct{ *bzip2.Writer }

func newBzip2Encoder() (encoder, error) {
	w, err := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression})
	return bzip2Encoder{w}, err
}

func (e bzip2Encoder) Reset(w io.Writer) { _ = e.Writer.Reset(w) } // it cannot fail

// bzip2Decoder reads from the start, a block at a time.
type bzip2Decoder struct {
	chain  chain
	block  block
	unread []byte
}

func newBzip2Decoder() decoder { return new(bzip2Decoder) }

func (d *bzip2Decoder) start(in *bufio.Reader) error {
	d.unread = nil
	d.chain.reset(in, 0)
	return d.chain.advance()
}

func (d *bzip2Decoder) Read(p []byte) (int, error) {
	if len(d.unread) == 0 {
		if err := d.chain.next(&d.block); err != nil {
			return 0, err
		}
		if err := d.block.expand(); err != nil {
			return 0, err
		}
		d.unread = d.block.data
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

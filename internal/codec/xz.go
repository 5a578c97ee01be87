package codec

import (
	"bufio"
	"errors"
	"io"

	"github.com/mikelolasagasti/xz"
)

const (
	xzMagic = "\xfd7zXZ\x00"
	// maxXZDictionary is twice what xz -9 uses, and equals the limit on a zstd window.
	maxXZDictionary = 128 << 20
)

type xzDecoder struct {
	r  *xz.Reader
	in *bufio.Reader
}

func newXZDecoder() decoder { return new(xzDecoder) }

func (d *xzDecoder) start(in *bufio.Reader) (err error) {
	if !startsWith(in, xzMagic) {
		return errForeign
	}
	// The library's Reset does not recover from every fault, so a reader serves one file.
	d.in = in
	d.r, err = xz.NewReader(in, maxXZDictionary)
	return d.translate(err)
}

func (d *xzDecoder) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	return n, d.translate(err)
}

func (d *xzDecoder) translate(err error) error {
	switch {
	case errors.Is(err, xz.ErrBuf) && atEOF(d.in):
		return io.ErrUnexpectedEOF
	case errors.Is(err, xz.ErrFormat):
		return errJunk
	case errors.Is(err, xz.ErrMemlimit):
		return limitError("needs a dictionary over 128 MiB; read it with --decode 'xz -dc'")
	case errors.Is(err, xz.ErrOptions), errors.Is(err, xz.ErrUnsupportedCheck):
		return limitError("uses a filter or a check that mrfs lacks; read it with --decode 'xz -dc'")
	case errors.Is(err, xz.ErrData), errors.Is(err, xz.ErrBuf):
		return errors.New("it does not decode, or a checksum is wrong")
	}
	return err
}

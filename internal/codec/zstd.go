package codec

import (
	"bufio"
	"errors"

	"github.com/klauspost/compress/zstd"
)

const zstdMagic = "\x28\xb5\x2f\xfd"

// maxZstdWindow is the zstd tool's own default limit, and what its --long uses.
const maxZstdWindow = 128 << 20

func newZstdEncoder() (encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
}

type zstdDecoder struct{ *zstd.Decoder }

func newZstdDecoder() decoder { return new(zstdDecoder) }

func (z *zstdDecoder) start(in *bufio.Reader) (err error) {
	if !startsWith(in, zstdMagic) && !atSkippableFrame(in) {
		return errForeign
	}
	if z.Decoder == nil {
		// With a concurrency of 1 there are no goroutines to stop.
		z.Decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return err
		}
	}
	return z.Reset(in)
}

func (z *zstdDecoder) Read(p []byte) (int, error) {
	n, err := z.Decoder.Read(p)
	switch {
	case err == nil:
	case errors.Is(err, zstd.ErrMagicMismatch):
		err = errJunk
	case errors.Is(err, zstd.ErrCRCMismatch):
		err = errChecksum
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		err = limitError("is corrupt, or needs a window over 128 MiB; read it with --decode 'zstd -dc --long=31'")
	case errors.Is(err, zstd.ErrUnknownDictionary):
		err = limitError("needs a dictionary; read it with --decode 'zstd -dc -D DICTIONARY'")
	}
	return n, err
}

// atSkippableFrame recognizes the metadata frames that zstd and LZ4 share.
func atSkippableFrame(in *bufio.Reader) bool {
	head, _ := in.Peek(4)
	return len(head) == 4 && head[0]&0xf0 == 0x50 && string(head[1:]) == "\x2a\x4d\x18"
}

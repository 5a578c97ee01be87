package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"mrfs/internal/codec"
)

const tarBlock = 512

var (
	errTarTruncated = errors.New("the tar archive is truncated")
	errSparse       = errors.New("this member is a sparse file; unpack the archive first")
	errAfterTar     = errors.New("more data follows the tar archive's end, as when two are joined; unpack it with tar --ignore-zeros")
)

func listTar(data io.ReaderAt, size int64, c *codec.Codec) ([]Entry, error) {
	// Given a Seeker, archive/tar passes over a member's bytes without reading them.
	var in io.ReadSeeker = io.NewSectionReader(data, 0, size)
	codecName := ""
	if c != nil {
		r, err := c.NewReader(in)
		if err != nil {
			return nil, err
		}
		defer r.Close()
		in, codecName = &forwardOnly{r: r}, c.Name
	}
	var entries []Entry
	var end int64 // of the last member's bytes
	watched := &zeroCounter{ReadSeeker: in}
	for members := tar.NewReader(watched); ; {
		header, err := members.Next()
		offset, _ := in.Seek(0, io.SeekCurrent)
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			if err = checkTarEnd(err, in, min(offset-end, watched.zeros)); err != nil {
				return nil, fmt.Errorf("offset %d: %w", offset, err)
			}
			return entries, nil
		}
		entry := Entry{Member: Member{Name: cleanName(header.Name), Size: header.Size, Offset: offset, Length: header.Size, Codec: codecName}}
		switch end = offset; {
		case isSparse(header):
			entry.Unreadable = errSparse
		case header.Typeflag == tar.TypeLink:
			entry.LinksTo = cleanName(header.Linkname)
		case header.Typeflag == tar.TypeReg, header.Typeflag == tar.TypeCont:
			end += header.Size
		default:
			continue
		}
		entries = append(entries, entry)
	}
}

// checkTarEnd judges why a listing stopped. archive/tar takes a file that is cut
// between two members, or behind a PAX header, for a whole one, so we look for the closing
// block of zeros. Reading on to the very end also has the codec test its checksum.
func checkTarEnd(stop error, rest io.Reader, closingZeros int64) error {
	switch {
	case errors.As(stop, new(*codec.Error)):
		return stop
	case errors.Is(stop, io.ErrUnexpectedEOF), errors.Is(stop, io.EOF) && closingZeros < tarBlock:
		return errTarTruncated
	case errors.Is(stop, tar.ErrHeader):
		return errors.New("no tar header is here: the archive is damaged, or its name misleads")
	case !errors.Is(stop, io.EOF):
		return stop
	}
	_, err := io.Copy(onlyZeros{}, rest)
	return err
}

// isSparse also finds the PAX form, whose header calls it a regular file.
func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// A zeroCounter knows how many zeros its reads have ended in.
type zeroCounter struct {
	io.ReadSeeker
	zeros int64
}

func (z *zeroCounter) Read(p []byte) (int, error) {
	n, err := z.ReadSeeker.Read(p)
	data := len(bytes.TrimRight(p[:n], "\x00"))
	if data > 0 {
		z.zeros = 0
	}
	z.zeros += int64(n - data)
	return n, err
}

type onlyZeros struct{}

func (onlyZeros) Write(p []byte) (int, error) {
	if bytes.Count(p, []byte{0}) < len(p) {
		return 0, errAfterTar
	}
	return len(p), nil
}

// forwardOnly is a decoder that tells its offset. Its Seek never moves, and
// archive/tar then reads what it would have passed over.
type forwardOnly struct {
	r      io.Reader
	offset int64
}

func (f *forwardOnly) Read(p []byte) (int, error) {
	n, err := f.r.Read(p)
	f.offset += int64(n)
	return n, err
}

func (f *forwardOnly) Seek(int64, int) (int64, error) { return f.offset, nil }

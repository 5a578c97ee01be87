package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"mrfs/internal/codec"
)

// headSize covers every magic below, and the class name in an old RCFile.
const headSize = 64

// Detect resolves the format "auto" from an input's first non-empty file.
// The options may not be valid for that format: see [Options.Validate].
func Detect(src Source, o Options) (Options, error) {
	if o.Format != "" && o.Format != "auto" {
		return o, nil
	}
	o.Guessed = true
	if o.RecordSize > 0 {
		o.Format = "fixed"
		return o, nil
	}
	head := make([]byte, min(headSize, src.Size))
	if _, err := io.ReadFull(io.NewSectionReader(src.Data, 0, src.Size), head); err != nil {
		return o, err
	}
	if c := containerOf(head); c != nil && c.format != "" {
		o.Format = c.format
		return o, nil
	}
	name := strings.ToLower(src.Name)
	if codec.ByPath(name) != nil {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	ext := path.Ext(name)
	framed := o.RecordStart != "" || o.RecordLines > 0
	if (ext == ".fastq" || ext == ".fq") && !framed && o.Delimiter == "" {
		o.RecordLines = 4
	}
	switch {
	case ext == ".csv" && !framed:
		o.Format = "csv"
	case o.Lines > 0:
		o.Format = "nline"
	default:
		o.Format = "text"
	}
	return o, nil
}

// A container is a kind of file that must not be taken for text.
type container struct {
	what   string
	magic  *regexp.Regexp // on the head, in hex
	footer string         // near the end too, where the magic alone could be text
	format string         // ours, if we read it
	fix    string
}

const (
	fixOwnInput = "give it an input of its own, uncompressed"
	fixConvert  = "convert it, or take it as it is with --format whole"
)

var containers = []container{
	{what: "an RCFile", magic: magic(`52434601|534551(..)+` + hexOf("RCFile$KeyBuffer")), format: "rcfile", fix: fixOwnInput},
	{what: "a SequenceFile", magic: magic(`5345510[1-6]`), format: "sequence", fix: fixOwnInput},
	{what: "a Parquet file", magic: magic(`5041523115`), fix: fixConvert},
	{what: "a Parquet file", magic: magic(`50415231`), footer: "PAR1", fix: fixConvert},
	{what: "an ORC file", magic: magic(`4f52430[0-8]`), fix: fixConvert},
	{what: "an ORC file", magic: magic(`4f5243`), footer: "\x03ORC", fix: fixConvert},
	{what: "an Avro file", magic: magic(`4f626a01`), fix: fixConvert},
	{what: "a zip archive (as .xlsx is)", magic: magic(`504b(0304|0506)`), fix: "unpack or export it first"},
	{what: "an old Office file (as .xls is)", magic: magic(`d0cf11e0a1b11ae1`), fix: "export it as CSV first"},
	{what: "xz data", magic: magic(`fd377a585a00`), fix: "decompress it first"},
	{what: "UTF-32 text", magic: magic(`fffe0000|0000feff`), fix: "convert it to UTF-8 first"},
	{what: "gzip data", magic: magic(`1f8b08`), fix: "name it .gz, or use --codec gzip"},
	{what: "bzip2 data", magic: magic(`425a683[1-9](314159265359|177245385090)`), fix: "name it .bz2, or use --codec bzip2"},
	{what: "zstd data", magic: magic(`28b52ffd`), fix: "name it .zst, or use --codec zstd"},
	{what: "LZ4 data", magic: magic(`04224d18`), fix: "name it .lz4, or use --codec lz4"},
	{what: "Snappy data", magic: magic(`ff060000734e61507059`), fix: "name it .snappy, or use --codec snappy"},
}

func magic(hex string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + hex + `)`) }

func hexOf[T string | []byte](data T) string { return fmt.Sprintf("%x", data) }

// containerOf finds the container that head alone proves.
func containerOf(head []byte) *container {
	hex := hexOf(head)
	for i, c := range containers {
		if c.footer == "" && c.magic.MatchString(hex) {
			return &containers[i]
		}
	}
	return nil
}

// refuseContainer fails if the file, whose decoded bytes start with head, is not text.
func (f *File) refuseContainer(head []byte) error {
	hex := hexOf(head[:min(len(head), headSize)])
	for _, c := range containers {
		if !c.magic.MatchString(hex) {
			continue
		}
		if c.footer != "" {
			tail := make([]byte, min(f.src.Size, int64(len(c.footer))+1))
			if _, err := f.src.Data.ReadAt(tail, f.src.Size-int64(len(tail))); err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			if !bytes.Contains(tail, []byte(c.footer)) {
				continue
			}
		}
		return f.errorAt(0, fmt.Errorf("this is %s, not text; %s", c.what, c.fix))
	}
	return nil
}

package pages

import "io"

// CheckFooter compares a file's footer with its checksum, if it has one, and decodes nothing.
func CheckFooter(from io.ReaderAt, size int64) (err error) {
	defer classify(&err)
	f := &File{from: from, size: size, decoder: decoders.Get().(*decoder)}
	defer f.Close()
	_, _, err = f.readFooter()
	return err
}

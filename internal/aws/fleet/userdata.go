package fleet

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	maxUserDataBytes = 16 << 10
	// mimeWindow is how far cloud-init looks for the header that marks MIME.
	mimeWindow = 4096
)

// joinUserData gives user data, in base64 like the base template's, from which
// cloud-init runs ours and then the base template's. It is nil where neither has any.
func joinUserData(ours, base string) (*string, error) {
	data := []byte(ours)
	if base != "" {
		theirs, err := base64.StdEncoding.DecodeString(base)
		if err == nil {
			theirs, err = unzipped(theirs)
		}
		if err == nil {
			data, err = zippedIfLarge(multipart(data, theirs))
		}
		if err != nil {
			return nil, err
		}
	}
	if len(data) == 0 {
		return nil, nil
	}
	return new(base64.StdEncoding.EncodeToString(data)), nil
}

// multipart is written by hand because a part that is itself MIME has to go in
// whole, with its own headers.
func multipart(parts ...[]byte) []byte {
	sum := sha256.Sum256(slices.Concat(parts...))
	boundary := fmt.Sprintf("nodewake-%x", sum[:8])
	out := fmt.Appendf(nil, "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=%q\n", boundary)
	for _, part := range parts {
		out = fmt.Appendf(out, "\n--%s\n%s", boundary, mimePart(part))
	}
	return fmt.Appendf(out, "\n--%s--\n", boundary)
}

// mimePart names no specific content type, so cloud-init tells it from the first line.
func mimePart(part []byte) []byte {
	switch {
	case bytes.Contains(bytes.ToLower(part[:min(len(part), mimeWindow)]), []byte("mime-version:")):
		return part
	case bytes.ContainsFunc(part, func(r rune) bool { return r > '~' || r == '\r' }):
		// Python's mail parser keeps only plain ASCII as it is.
		return base64.StdEncoding.AppendEncode([]byte("Content-Type: text/plain\nContent-Transfer-Encoding: base64\n\n"), part)
	}
	return append([]byte("Content-Type: text/plain\n\n"), part...)
}

func unzipped(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		return data, nil
	}
	zipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(zipped)
}

// zippedIfLarge compresses only what EC2 would refuse, so that the rest stays readable in the console.
func zippedIfLarge(data []byte) ([]byte, error) {
	if len(data) <= maxUserDataBytes {
		return data, nil
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write(data)
	if err = errors.Join(err, zipper.Close()); err == nil && zipped.Len() > maxUserDataBytes {
		err = fmt.Errorf("with nodewake's it takes %d bytes when compressed, and EC2 allows %d; move some into a set-up script", zipped.Len(), maxUserDataBytes)
	}
	return zipped.Bytes(), err
}

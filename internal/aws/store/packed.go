package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
)

// pack gives a value as gzipped JSON, for the parts of a record that could
// otherwise come near the size limit of an item.
func pack[T any](value T) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close())
	return packed.Bytes(), err
}

// unpack leaves value as it is if nothing was packed.
func unpack[T any](packed []byte, value *T) error {
	if len(packed) == 0 {
		return nil
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(unzipped).Decode(value)
}

package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
)

// packed is stored as gzipped JSON. It is for the parts of a record that could
// otherwise come near the size limit of an item.
type packed[T any] struct{ value T }

func (p packed[T]) MarshalJSON() ([]byte, error) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if err := errors.Join(json.NewEncoder(zipper).Encode(p.value), zipper.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(zipped.Bytes())
}

func (p *packed[T]) UnmarshalJSON(data []byte) error {
	var zipped []byte
	if err := json.Unmarshal(data, &zipped); err != nil || len(zipped) == 0 {
		return err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return err
	}
	return json.NewDecoder(unzipped).Decode(&p.value)
}

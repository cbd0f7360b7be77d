package startup

import (
	"bytes"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nodewake/nodewake/internal/text"
)

// WriteJSON prints the report with each start on one line. Encoding dominates the time for a large report, so
// it is spread over the cores.
func (r Report) WriteJSON(w io.Writer) error {
	const perChunk = 500
	parts := make([]bytes.Buffer, runtime.GOMAXPROCS(0))
	if _, err := io.WriteString(w, "{\n  \"starts\": ["); err != nil {
		return err
	}
	skip := len(",") // No comma goes before the first start.
	for batch := range slices.Chunk(r.Starts, perChunk*len(parts)) {
		var encoders errgroup.Group
		for i, chunk := range slices.Collect(slices.Chunk(batch, perChunk)) {
			encoders.Go(func() error { return appendStarts(&parts[i], chunk) })
		}
		if err := encoders.Wait(); err != nil {
			return err
		}
		parts[0].Next(skip)
		skip = 0
		for i := range parts {
			if _, err := parts[i].WriteTo(w); err != nil {
				return err
			}
		}
	}
	tail := bytes.NewBufferString("\n  ],\n  \"summary\": ")
	if len(r.Starts) == 0 {
		tail.Next(len("\n  "))
	}
	enc := text.NewJSONEncoder(tail)
	enc.SetIndent("  ", "  ")
	if err := enc.Encode(r.Summary); err != nil {
		return err
	}
	_, err := w.Write(append(tail.Bytes(), "}\n"...))
	return err
}

func appendStarts(out *bytes.Buffer, starts []Start) error {
	enc := text.NewJSONEncoder(out)
	for i := range starts {
		out.WriteString(",\n    ")
		if err := enc.Encode(&starts[i]); err != nil {
			return err
		}
		out.Truncate(out.Len() - len("\n"))
	}
	return nil
}

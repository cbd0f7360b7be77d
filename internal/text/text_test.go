package text_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

func TestNothingActsOnATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\r\n\tb \u202ec"
	for name, c := range map[string]struct{ got, want string }{
		"Printable":      {text.Printable(hostile), "a\ufffd[2J   b \ufffdc"},
		"PrintableLines": {text.PrintableLines(hostile), "a\ufffd[2J\n\tb \ufffdc"},
		"OneLine":        {text.OneLine(hostile), "a [2J b c"},
		"Escaped":        {text.Escaped(hostile), `"a\x1b[2J\r\n\tb \u202ec"`},
		"Escaped, clean": {text.Escaped("a b"), "a b"},
		"Word":           {text.Word("a b"), `"a b"`},
		"Word, empty":    {text.Word(""), `""`},
		"Clip":           {text.Clip("äöü", 2), "äö..."},
		"Clip, short":    {text.Clip("äöü", 3), "äöü"},
	} {
		if c.got != c.want {
			t.Errorf("%s gave %q, want %q", name, c.got, c.want)
		}
	}
}

func TestDurationsReadAsInAPolicy(t *testing.T) {
	for _, want := range []string{"0s", "500ms", "10s", "10m", "1m30s", "1h", "10h", "1h10m", "1h0m10s"} {
		d, err := time.ParseDuration(want)
		if got := text.Duration(d); err != nil || got != want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

func TestNearestName(t *testing.T) {
	names := []string{"idle_timeout", "boot_timeout", "instance_type", "name", "image", "max_nodes", "warm_nodes", "max_node_age", "tags", "smt", "subnets", "reservation_use"}
	for typed, want := range map[string]string{
		"IdleTimeout": "idle_timeout", "idletimout": "idle_timeout", "idel_timout": "idle_timeout", "idle_timeout_minutes": "idle_timeout",
		"idle_time": "idle_timeout", "type": "instance_type", "nmae": "name", "tag": "tags", "max_node": "max_nodes",
		"max_age": "max_node_age", "image_id": "image", "subnet_ids": "subnets",
		"colour": "", "min_nodes": "", "spare_nodes": "", "max_price": "", "timeout": "", "nodes": "", "spot": "", "range": "", "usage": "", "user": "", "images": "image", "": "", "_": "",
	} {
		if got := text.Nearest(typed, names); got != want {
			t.Errorf("%q gave %q, want %q", typed, got, want)
		}
	}
}

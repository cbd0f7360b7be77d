package awslog

import (
	"cmp"
	"encoding/json"
)

// readStreams follows each chain of shard iterators, since GetRecords names no stream.
func (rec *recorder) readStreams(r request) reading {
	read := reading{operation: r.target()}
	var in struct{ StreamArn, ShardIterator string }
	if json.Unmarshal(r.body, &in) != nil {
		return read
	}
	stream := cmp.Or(in.StreamArn, rec.streams[in.ShardIterator])
	if stream == "" {
		return read
	}
	read.needs = []Need{{Action: "dynamodb:" + read.operation, Resource: stream}}
	read.learn = func(reply []byte) {
		var out struct{ ShardIterator, NextShardIterator string }
		if json.Unmarshal(reply, &out) != nil {
			return
		}
		if next := cmp.Or(out.ShardIterator, out.NextShardIterator); next != "" {
			delete(rec.streams, in.ShardIterator)
			rec.streams[next] = stream
		}
	}
	return read
}

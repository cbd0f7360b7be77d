package local

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
)

// Ports come from below the kernel's range for outgoing connections, so that a
// sleeping node's port stays free.
const (
	firstPort = 10240
	blockSize = 64
	blocks    = (32768 - firstPort) / blockSize
)

// ports hands out loopback ports that no other local cluster will take. It
// listens on the first port of each block that it uses, which is what other
// clusters see.
type ports struct {
	mu     sync.Mutex
	guards []net.Listener
	free   []int
	given  map[string]int
}

// of returns the port of a name, which is the same each time.
func (p *ports) of(name string) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if port, ok := p.given[name]; ok {
		return port, nil
	}
	for start, i := rand.IntN(blocks), 0; len(p.free) == 0; i++ {
		if i == blocks {
			return 0, errors.New("no loopback port is left: each node of a local cluster needs one; lower max_nodes")
		}
		p.claim(firstPort + (start+i)%blocks*blockSize)
	}
	p.given[name], p.free = p.free[0], p.free[1:]
	return p.given[name], nil
}

func (p *ports) claim(first int) {
	guard, err := listenOn(first)
	if err != nil {
		return
	}
	p.guards = append(p.guards, guard)
	for port := first + 1; port < first+blockSize; port++ {
		if probe, err := listenOn(port); err == nil && probe.Close() == nil {
			p.free = append(p.free, port)
		}
	}
}

func listenOn(port int) (*net.TCPListener, error) {
	return net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
}

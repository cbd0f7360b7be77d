package policy

// The limits of a gp3 volume that tie one figure to another.
const (
	baseIOPS     = 3000
	iopsPerGiB   = 500
	iopsPerMiBps = 4
)

func diskFields() table[Disk] {
	const images = "the image's"
	return table[Disk]{
		{"size_gib", into(wholeForm("a number of GiB", "100", 1, 65536), (*reader).wholeNumber, func(d *Disk) *int { return &d.SizeGiB }),
			images, "The volume's size. It must hold the image, and for `hibernate` the instance's memory too."},
		{"iops", into(wholeForm("a number of IOPS", "6000", baseIOPS, 80000), (*reader).wholeNumber, func(d *Disk) *int { return &d.IOPS }),
			images, "Over 3,000, it needs a GiB of size for every 500."},
		{"throughput", into(wholeForm("a number of MiB/s", "250", 125, 2000), (*reader).wholeNumber, func(d *Disk) *int { return &d.Throughput }),
			images, "Over 750, it needs 4 `iops` for each MiB/s."},
		{"initialization_rate", into(wholeForm("a number of MiB/s", "300", 100, 300), (*reader).wholeNumber, func(d *Disk) *int { return &d.InitializationRate }),
			"none", "How fast EBS loads the image's blocks, for a fee. Without it they load as they are first read, which slows the boot."},
	}
}

func (r *reader) disk(v value, f form) (d Disk, ok bool) {
	if !r.format.disk.read(r, v, f, &d) {
		return d, false
	}
	before := len(r.problems)
	if least := (d.IOPS + iopsPerGiB - 1) / iopsPerGiB; d.IOPS > baseIOPS && d.SizeGiB > 0 && d.SizeGiB < least {
		r.fail(v.FieldAt("iops"), `gp3 gives %d IOPS per GiB; lower "iops", or raise "size_gib" to %d`, iopsPerGiB, least)
	}
	if least := d.Throughput * iopsPerMiBps; max(d.IOPS, baseIOPS) < least {
		r.fail(v.FieldAt("throughput"), `gp3 needs %d IOPS for each MiB/s; lower "throughput", or set "iops" to %d`, iopsPerMiBps, least)
	}
	return d, len(r.problems) == before
}

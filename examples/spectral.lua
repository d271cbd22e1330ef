-- Solves Poisson's equation, laplacian(u) = f, on a periodic square by Fourier transforms.
local pn = require "perilune"

local n = math.tointeger(tonumber(arg[1])) or 256
local x = pn.range(0, n - 1) * (2 * math.pi / n)
local y = x:transpose()

-- A smooth field whose Laplacian is known, to check the answer by.
local exact = (x:sin() + y:cos()):exp()
local f = exact * (x:cos() ^ 2 - x:sin() + y:sin() ^ 2 - y:cos())

-- Each wave is an eigenfunction of the Laplacian, with the eigenvalue -|k|^2. The mean is free.
local squares = pn.rfftfreq(n, 1 / n) ^ 2 + pn.fftfreq(n, 1 / n):transpose() ^ 2
local u = pn.where(squares:gt(0), -f:rfft() / squares, 0):irfft(n)

local worst = (u + exact:mean() - exact):abs():maximum()
print(("%d x %d points, largest error %.0e"):format(n, n, worst))

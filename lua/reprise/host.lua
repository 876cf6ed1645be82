return { pid = function() end }

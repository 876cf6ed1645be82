-- Telescope looks here for `:Telescope reprise`.
return require("telescope").register_extension({
  exports = { reprise = require("reprise.pickers.telescope").pick },
})

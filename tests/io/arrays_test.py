"""Cubes in HDF5, netCDF, Zarr, MATLAB and NumPy files, as missions and users lay them out."""

import json
import unittest

import h5py
import netCDF4
import numpy as np
import scipy.io
from runs import DATA, needs_data
from scenes import (
    BANDS,
    COUNTS,
    FRACTIONS,
    LINES,
    SAMPLES,
    SCENE,
    SPECTRA,
    UTM,
    WAVELENGTHS,
    WithScene,
    gdal,
    projection_of,
    without,
)

BANDS_FIRST = SCENE.transpose(2, 0, 1)


class Missions(WithScene):
    def tanager(self, kind, structure, values=BANDS_FIRST, **attributes):
        with self.hdf5() as file:
            fields = file.create_group(f"HDFEOS/{kind}S/HYP/Data Fields")
            fields["surface_reflectance"] = values
            fields["surface_reflectance"].attrs.update(_FillValue=-9999.0, **attributes)
            fields["surface_reflectance_uncertainty"] = values / 100
            field = 'DataFieldName="surface_reflectance"\nDimList=("Band","YDim","XDim")\n'
            text = f'GROUP={kind}_1\n\t{kind.title()}Name="HYP"\n{structure}{field}END\n'
            file["HDFEOS INFORMATION/StructMetadata.0"] = np.bytes_(text)
        return "scene.h5"

    def test_tanager_has_bands_first_and_their_wavelengths_in_attributes(self):
        good = np.arange(BANDS) != 7
        bands = {"wavelengths": WAVELENGTHS, "wavelengths_units": "nm", "fwhm": [5.5] * BANDS, "good_wavelengths": good}
        self.assert_reads(self.tanager("SWATH", "", **bands), values=SCENE[..., good], wavelengths=WAVELENGTHS[good])
        self.assertEqual(self.succeed("info", "scene.h5")["widths"], [5.5] * BANDS)

    def test_an_hdf_eos_grid_has_its_axes_and_place_in_its_metadata(self):
        grid = "UpperLeftPointMtrs=(400000.0,3800000.0)\nLowerRightMtrs=(400120.0,3799900.0)\n"
        cube = self.tanager(
            "GRID", grid + "Projection=HE5_GCTP_UTM\nZoneCode=-20\nSphereCode=12\n", BANDS_FIRST[:SAMPLES]
        )
        self.assert_reads(cube, values=SCENE[..., :SAMPLES], wavelengths=None)
        self.assert_placed(UTM, 32720)

    def prisma(self, level, pack, attributes):
        with self.hdf5("scene.he5") as file:
            file.attrs.update(attributes)
            for sensor, bands in [("Vnir", slice(11, None, -1)), ("Swir", slice(None, 11, -1))]:
                # A band that was not acquired has wavelength 0.
                stored = np.round(pack(sensor, SCENE[..., bands].transpose(0, 2, 1))).astype(np.uint16)
                stored = np.pad(stored, [(0, 0), (2, 0), (0, 0)])
                file.attrs[f"List_Cw_{sensor}"] = np.pad(WAVELENGTHS[bands], (2, 0)).astype(np.float32)
                fields = f"HDFEOS/SWATHS/PRS_{level}_HCO/Data Fields/{sensor.upper()}"
                file[f"{fields}_Cube"], file[f"{fields}_PIXEL_L2_ERR_MATRIX"] = stored, np.zeros_like(stored, np.uint8)
                if level == "L1":
                    file[f"{fields}_Cube".replace("HCO", "HRC")] = stored[::-1]
        return "scene.he5"

    def test_prisma_is_one_cube_with_a_range_for_each_sensor(self):
        ranges = {"Vnir": (0.05, 0.8), "Swir": (0.0, 0.9)}
        root = {f"L2Scale{s}{end}": ends[i] for s, ends in ranges.items() for i, end in enumerate(["Min", "Max"])}
        root |= {"Product_ULcorner_easting": 400002.5, "Product_ULcorner_northing": 3799997.5, "Epsg_Code": 32611}
        root |= {"Product_LRcorner_easting": 400117.25, "Product_LRcorner_northing": 3799902.5}
        cube = self.prisma("L2D", lambda sensor, v: (v - ranges[sensor][0]) * 65535 / np.ptp(ranges[sensor]), root)
        self.assert_reads(cube, atol=1e-5)
        self.assert_placed()
        self.assert_reads(
            cube, "--variable", "SWIR_Cube", values=SCENE[..., 12:], wavelengths=WAVELENGTHS[12:], atol=1e-5
        )

    def test_prisma_level_1_is_the_registered_pair(self):
        root = {"ScaleFactor_Vnir": 5e4, "ScaleFactor_Swir": 4e4, "Offset_Vnir": 0.0, "Offset_Swir": 0.25}
        cube = self.prisma("L1", lambda sensor, v: (v + root[f"Offset_{sensor}"]) * root[f"ScaleFactor_{sensor}"], root)
        self.assert_reads(cube, atol=2e-5)

    def test_pace_is_packed_and_has_two_lists_of_wavelengths(self):
        with netCDF4.Dataset(self.folder / "ocean.nc", "w") as file:
            sizes = {"number_of_lines": LINES, "pixels_per_line": SAMPLES, "wavelength_3d": BANDS}
            for name, size in (sizes | {"number_of_bands": BANDS}).items():
                file.createDimension(name, size)
            file.createVariable("sensor_band_parameters/wavelength", "f4", "number_of_bands")[:] = WAVELENGTHS - 100
            file.createVariable("sensor_band_parameters/wavelength_3d", "f4", "wavelength_3d")[:] = WAVELENGTHS
            for name in ["Rrs", "Rrs_unc"]:
                variable = file.createVariable(f"geophysical_data/{name}", "i2", tuple(sizes), fill_value=-32767)
                variable.setncatts({"scale_factor": np.float32(2e-6), "add_offset": np.float32(0.05)})
                variable[:] = SCENE * 0.03
        self.assert_reads("ocean.nc", values=SCENE * 0.03, atol=1.1e-6)
        self.assertEqual(self.summary["variable"], "/geophysical_data/Rrs")


class Netcdf(WithScene):
    def grid(self, form="NETCDF4", name="rfl", axes=("y", "x"), **mapping):
        file = netCDF4.Dataset(self.folder / "scene.nc", "w", format=form)
        centres = [WAVELENGTHS, 3799997.5 - 5 * np.arange(LINES), 400002.5 + 5 * np.arange(SAMPLES)]
        for axis, values, units in zip(("wavelength", *axes), centres, ["nm", "m", "m"], strict=True):
            file.createDimension(axis, len(values))
            file.createVariable(axis, "f8", axis)[:] = values
            file[axis].units = units
        for axis, letter in zip(axes, "yx", strict=True):
            file[axis].standard_name = f"projection_{letter}_coordinate"
        file.createVariable("mapping", "i4").setncatts(mapping or {"crs_wkt": projection_of(32611).ExportToWkt()})
        file.createVariable(name, "f4", ("wavelength", *axes)).grid_mapping = "mapping"
        return file

    def test_coordinates_alone_place_a_cube(self):
        for form in ["NETCDF4", "NETCDF3_CLASSIC"]:
            with self.subTest(form), self.grid(form) as file:
                file["rfl"][:] = BANDS_FIRST
            self.assert_reads("scene.nc")
            self.assert_placed()

    def test_a_grid_mapping_in_a_parent_group_loses_its_stale_transform(self):
        mapping = {"spatial_ref": projection_of(32611).ExportToWkt(), "GeoTransform": "390000 5 0 3900000 0 -5"}
        with self.grid(name="reflectance/reflectance", axes=("northing", "easting"), **mapping) as file:
            file["reflectance/reflectance"][:] = BANDS_FIRST
        self.assert_reads("scene.nc")
        self.assert_placed()

    def test_a_projection_may_be_given_by_its_parameters_alone(self):
        mapping = {"grid_mapping_name": "transverse_mercator", "longitude_of_central_meridian": -117.0}
        mapping |= {"scale_factor_at_central_meridian": 0.9996, "latitude_of_projection_origin": 0.0}
        mapping |= {"false_easting": 5e5, "false_northing": 0.0, "semi_major_axis": 6378137.0}
        with self.grid(inverse_flattening=298.257223563, **mapping) as file:
            file["rfl"][:] = BANDS_FIRST
        projection = gdal.osr.SpatialReference(self.succeed("info", "scene.nc")["place"]["wkt"])
        self.assertEqual(projection.GetUTMZone(), 11)

        with self.grid(inverse_flattening=298.257223563, **mapping | {"false_easting": 500.0}) as file:
            file["rfl"][:] = BANDS_FIRST
            for axis in "yx":
                file[axis][:], file[axis].units = file[axis][:] / 1000, "km"
        place = self.succeed("info", "scene.nc")["place"]
        self.assertEqual(gdal.osr.SpatialReference(place["wkt"]).GetUTMZone(), 11)
        self.assertAlmostEqual(place["transform"][0], 400000, places=3)

    def test_aviris_radiance_is_a_swath_beside_the_transform_of_its_lookup_table(self):
        with self.hdf5() as file:
            file["radiance/radiance"], file["radiance/wavelength"] = BANDS_FIRST, WAVELENGTHS
            mapping = {"spatial_ref": projection_of(32611).ExportToWkt(), "GeoTransform": "400000 5 0 3800000 0 -5"}
            file.create_dataset("transverse_mercator", data=0).attrs.update(mapping)
            table = file.create_group("geolocation_lookup_table")
            table["sample"], table["line"] = np.mgrid[1 : SAMPLES + 1, 1 : LINES + 1]
        self.assert_reads("scene.h5")
        self.assertIsNone(self.crs)
        self.succeed("export", "r.h5", "-o", "cube.tif", "--dataset", "cube")
        exported = gdal.Open(str(self.folder / "cube.tif"))
        self.assertEqual(exported.GetGeoTransform(), UTM)
        np.testing.assert_array_equal(exported.ReadAsArray().max(axis=0), SCENE.max(axis=2).T)

    def test_uneven_coordinates_give_no_place(self):
        with self.grid() as file:
            file["x"][5] += 2
        described = self.succeed("info", "scene.nc")
        self.assertNotIn("place", described)
        self.assertIn("not evenly spaced", described["warnings"][0])

    def test_lines_that_were_never_written_are_left_out(self):
        with self.grid() as file:
            file["rfl"][:, :18] = BANDS_FIRST[:, :18]
        self.assert_reads("scene.nc", values=without(SCENE, lines=slice(18, None)))
        self.assertEqual(self.summary["pixels_used"], 432)

    def test_a_classic_file_that_is_cut_short_is_refused(self):
        with self.grid("NETCDF3_CLASSIC") as file:
            file["rfl"][:] = BANDS_FIRST
        self.write("scene.nc", (self.folder / "scene.nc").read_bytes()[:-200])
        self.assertIn("is the copy complete?", self.refused("scene.nc"))

    def test_a_bare_dimension_is_no_list_of_wavelengths(self):
        with netCDF4.Dataset(self.folder / "scene.nc", "w") as file:
            for name, size in [("time", 1), ("a", LINES), ("wavelength", BANDS), ("b", SAMPLES)]:
                file.createDimension(name, size)
            variable = file.createVariable("cube", "i2", ("time", "a", "wavelength", "b"))
            variable[0] = COUNTS.transpose(0, 2, 1)
            # A range in the type of the scale factor is of unpacked values.
            variable.setncatts({"scale_factor": 1e-4, "valid_range": [0.0, 0.6]})
        kept = np.where((COUNTS > 6000).any(axis=2, keepdims=True), np.nan, COUNTS / 1e4)
        self.assert_reads("scene.nc", values=kept, wavelengths=None)

    def test_a_zarr_folder(self):
        with self.grid() as file:
            file["rfl"][:] = BANDS_FIRST
        gdal.MultiDimTranslate(str(self.folder / "scene.zarr"), str(self.folder / "scene.nc"), format="Zarr")
        self.assert_reads("scene.zarr")
        self.assert_placed()

    def test_a_zarr_folder_as_xarray_packs_it(self):
        arrays = {"rfl": (COUNTS - 1000, ["y", "x", "band"], {"scale_factor": 1e-4, "add_offset": 0.1})}
        arrays["band"] = (WAVELENGTHS / 1e3, ["band"], {"units": "um"})
        arrays["rfl"][0][3] = -9999
        for name, (values, axes, attributes) in arrays.items():
            (self.folder / "scene.zarr" / name).mkdir(parents=True)
            layout = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype.str, "order": "C"}
            layout |= {"zarr_format": 2, "compressor": None, "filters": None, "fill_value": -9999}
            self.write(f"scene.zarr/{name}/.zarray", json.dumps(layout))
            self.write(f"scene.zarr/{name}/.zattrs", json.dumps({"_ARRAY_DIMENSIONS": axes} | attributes))
            self.write(f"scene.zarr/{name}/" + ".".join("0" * values.ndim), values.tobytes())
        self.write("scene.zarr/.zgroup", '{"zarr_format": 2}')
        self.assert_reads("scene.zarr", values=without(COUNTS / 1e4, lines=3))
        self.assertEqual(self.succeed("info", "scene.zarr")["bands"], BANDS)

    def test_a_variable_for_each_band(self):
        with self.hdf5() as file:
            for band, wavelength in enumerate(np.round(WAVELENGTHS)):
                file[f"geophysical_data/Rrs_{wavelength:.0f}"] = SCENE[..., band]
        self.assert_reads("scene.h5", wavelengths=np.round(WAVELENGTHS))


class BareArrays(WithScene):
    def test_the_band_axis_is_never_a_guess(self):
        for axis, word in enumerate(["first", "middle"]):
            stored = np.moveaxis(SCENE, 2, axis)
            with self.hdf5() as file:
                file["data"] = stored
            scipy.io.savemat(self.folder / "scene.mat", {"data": stored})
            np.save(self.folder / "scene.npy", stored)
            np.savetxt(self.folder / "bands.txt", WAVELENGTHS)
            for cube in ["scene.h5", "scene.mat", "scene.npy"]:
                with self.subTest(f"{cube}, {word}"):
                    self.assertIn("--band-axis", self.refused(cube))
                    self.assert_reads(cube, "--band-axis", word, wavelengths=None)
                    self.assert_reads(cube, "--wavelengths", "bands.txt")

    def test_bands_last_is_taken_only_where_it_is_plain(self):
        noise = np.random.default_rng(0).random((2, 40, 40, 40), np.float32)
        for values in [SCENE, noise[0, :, :30, :10], noise[0, :10, :10]]:
            np.save(self.folder / "scene.npy", values)
            self.assertEqual(self.succeed("info", "scene.npy")["bands"], values.shape[2])
        for values in [noise[0, :10, :20, :30], noise[0, :, :10, :10], noise[0]]:
            np.save(self.folder / "scene.npy", values)
            self.assertIn("--band-axis", self.refusal("info", "scene.npy"))

    def test_bands_first_is_not_taken_for_bands_last(self):
        random = np.random.default_rng(0)
        faint = random.random((30, 40, 12)) + 0.6 * random.random((30, 1, 1))
        for values in [random.random((20, 30, 45)), faint, np.moveaxis(SCENE[:, :, :LINES], 2, 0)]:
            scipy.io.savemat(self.folder / "scene.mat", {"data": values})
            self.assertIn("--band-axis", self.refused("scene.mat"))
            self.assertEqual(self.succeed("info", "scene.mat", "--band-axis", "first")["bands"], len(values))

    @needs_data
    def test_real_scenes_show_their_band_axis(self):
        for name in ["Rcuprite50x90x188", "SalinasA_corrected", "an_hsi_image_sub_for_demo"]:
            (cube,) = [a for a in scipy.io.loadmat(DATA / f"hsi/{name}.mat").values() if getattr(a, "ndim", 0) == 3]
            np.save(self.folder / "last.npy", np.ascontiguousarray(cube))
            self.assertEqual(self.succeed("info", "last.npy")["bands"], cube.shape[2])
            np.save(self.folder / "first.npy", np.ascontiguousarray(cube.transpose(2, 1, 0)))
            self.assertIn("suggest the first", self.refusal("info", "first.npy"))

    def test_numpy_arrays_in_either_order_and_byte_order(self):
        for values in [np.asfortranarray(SCENE), SCENE.astype(">f8"), np.asfortranarray(SCENE.astype(">f4"))]:
            np.save(self.folder / "scene.npy", values)
            self.assert_reads("scene.npy", wavelengths=None)
        self.write("scene.npy", (self.folder / "scene.npy").read_bytes()[:-1])
        self.assertIn("is the copy complete?", self.refused("scene.npy"))

    def test_a_matrix_needs_its_shape(self):
        pixels = SCENE.reshape(-1, BANDS)
        for matrix in [pixels, pixels.T, pixels.T.copy(), np.asfortranarray(pixels)]:
            np.save(self.folder / "scene.npy", matrix)
            self.assert_reads("scene.npy", "--shape", f"{LINES},{SAMPLES}", wavelengths=None)
        for matrix in [pixels, pixels.T]:
            with self.hdf5() as file:
                file["Y"] = matrix
            self.assert_reads("scene.h5", "--shape", f"{LINES},{SAMPLES}", "--tile-lines", 7, wavelengths=None)
        scipy.io.savemat(self.folder / "scene.mat", {"Y": SCENE.transpose(1, 0, 2).reshape(-1, BANDS).T})
        self.assert_reads("scene.mat", "--shape", f"{LINES},{SAMPLES}", wavelengths=None)
        for cube in ["scene.npy", "scene.h5", "scene.mat"]:
            self.assertIn("--shape", self.refused(cube))
        self.assertIn("--shape is for a matrix", self.refused(self.envi(), "--shape", f"{SAMPLES},{LINES}"))

    def test_matlab_with_h_and_w_was_flattened_by_numpy(self):
        arrays = {"Y": SCENE.reshape(-1, BANDS).T, "A": FRACTIONS.reshape(-1, 3).T, "E": SPECTRA.T}
        scipy.io.savemat(self.folder / "scene.mat", arrays | {"H": LINES, "W": SAMPLES, "L": BANDS, "p": 3})
        self.assert_reads("scene.mat", wavelengths=None)

    def test_the_true_abundances_are_not_the_cube(self):
        cube = {"Y": SCENE.transpose(1, 0, 2).reshape(-1, BANDS).T, "spectra": SPECTRA}
        for name in ["fractions", "XT"]:
            scipy.io.savemat(self.folder / "scene.mat", cube | {name: FRACTIONS, "lines": LINES, "cols": SAMPLES})
            self.assert_reads("scene.mat", wavelengths=None)
            scipy.io.savemat(self.folder / "scene.mat", cube | {name: FRACTIONS})
            self.assertIn("Y (30 x 480 float32)", self.refused("scene.mat"))
        with self.hdf5() as file:
            file["abundances"] = FRACTIONS
        self.assertIn("--variable", self.refused("scene.h5"))

    def test_a_virtual_dataset_needs_its_source(self):
        with self.hdf5("part.h5") as file:
            file["data"] = SCENE
        layout = h5py.VirtualLayout(SCENE.shape, SCENE.dtype)
        layout[:] = h5py.VirtualSource("part.h5", "data", SCENE.shape)
        with self.hdf5() as file:
            file.create_virtual_dataset("data", layout)
        self.assert_reads("scene.h5", wavelengths=None)
        self.assertIn("is also an input", self.refusal("unmix", "scene.h5", "-o", "part.h5", "--overwrite"))
        (self.folder / "part.h5").unlink()
        self.assertIn("part.h5, which is missing", self.refused("scene.h5"))


if __name__ == "__main__":
    unittest.main()
